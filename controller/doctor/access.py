"""Who may use a device or a folder."""

import grp
import os
import pwd
import shlex
import stat
from pathlib import Path

from msgspec import Struct

from keyrig.doctor.finding import Finding

SERVICE_USER = "keyrig"
# The unit's SupplementaryGroups.
SERVICE_GROUPS = ("gpio", "dialout")


class User(Struct, frozen=True):
    name: str
    uid: int
    groups: frozenset[int]

    @classmethod
    def current(cls) -> "User":
        names = (entry.pw_name for entry in pwd.getpwall() if entry.pw_uid == os.geteuid())
        return cls(next(names, str(os.geteuid())), os.geteuid(), frozenset([os.getegid(), *os.getgroups()]))

    @classmethod
    def of_service(cls) -> "User | None":
        try:
            entry = pwd.getpwnam(SERVICE_USER)
        except KeyError:
            return None
        extra = (group.gr_gid for group in grp.getgrall() if group.gr_name in SERVICE_GROUPS)
        return cls(
            entry.pw_name, entry.pw_uid, frozenset([*os.getgrouplist(entry.pw_name, entry.pw_gid), *extra])
        )

    def may(self, path: Path, wanted: int) -> bool:
        """Like os.access, which can only answer for the user who asks."""
        status = path.stat()
        shift = 6 if status.st_uid == self.uid else 3 if status.st_gid in self.groups else 0
        return self.uid == 0 or (status.st_mode >> shift) & wanted == wanted


def check_device(user: User, device: Path, usual_group: str) -> Finding:
    if user.may(device, os.R_OK | os.W_OK):
        return Finding("groups", f"{user.name} may use {device}")
    status = device.stat()
    group = next((group for group in grp.getgrall() if group.gr_gid == status.st_gid), None)
    if group is None or group.gr_gid == 0 or not status.st_mode & stat.S_IWGRP:
        return Finding(
            "groups",
            f"only its owner may use {device}",
            f"Add a udev rule that gives it to the group {usual_group} with mode 0660. "
            "`keyrig install-service` does so for GPIO chips.",
        )
    if user.name in group.gr_mem:
        return Finding(
            "groups",
            f"{user.name} joined the group {group.gr_name}, which {device} needs, after this login",
            "Log out and in again.",
        )
    return Finding(
        "groups",
        f"{user.name} is not in the group {group.gr_name}, which {device} needs",
        f"Run `sudo usermod -aG {group.gr_name} {shlex.quote(user.name)}`, then log out and in again.",
    )
