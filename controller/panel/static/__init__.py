"""The page, its style sheet and its scripts, which `keyrig.panel.page` puts together."""
