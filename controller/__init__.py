"""A Raspberry Pi training rig for complex event processing."""
