"""Where the rig keeps its files when nobody says otherwise."""

import os
from pathlib import Path

CONFIG_NAME = "keyrig.toml"
SERVICE_CONFIG = Path("/etc/keyrig") / CONFIG_NAME
SERVICE_STATE = Path("/var/lib/keyrig")
SERVICE_SOCKET = Path("/run/keyrig/status.sock")


def is_service(config: Path | None) -> bool:
    return config is not None and Path(os.path.abspath(config)).parent == SERVICE_CONFIG.parent


def state_folder(config: Path | None) -> Path:
    """For what the rig keeps without being asked, so that it stays out of the user's own folders."""
    if is_service(config):
        return SERVICE_STATE
    return Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")) / "keyrig"


def orders(config: Path | None) -> Path:
    if is_service(config):
        return SERVICE_STATE / "orders"
    return (config.parent if config else Path()) / "orders"


def recordings(config: Path | None) -> Path:
    return state_folder(config) / "recordings"


def spare_counters(config: Path | None) -> Path:
    return state_folder(config) / "order-numbers"


def status_socket(config: Path | None) -> Path:
    if is_service(config):
        return SERVICE_SOCKET
    runtime = os.environ.get("XDG_RUNTIME_DIR")
    return (Path(runtime) / "keyrig" if runtime else state_folder(config)) / SERVICE_SOCKET.name
