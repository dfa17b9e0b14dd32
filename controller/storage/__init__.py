"""What the rig keeps on disk: orders and recordings."""
