"""Serial ports under a real getty, a real udev and the unit's device policy."""

from tests.kernel.guest import wait_until
from tests.kernel.rig import as_pi

RULES = "/usr/local/lib/udev/rules.d/60-keyrig.rules"
ROOT_HUBS_MAKER, ADAPTERS_MAKER = "1d6b", "0403"


def feed(name, port):
    return f'[feeds.{name}]\nport = "{port}"\nevent = "{name.title()}"\n'


def reason(rig, name):
    return wait_until(lambda: rig.status()["feeds"][name]["reason"], "the feed's reason")


def test_a_uart_works_once_its_login_shell_is_off(rig):
    # The guest's console, as a Pi's header is with the serial login on.
    rig.start(feed("header", "/dev/ttyS0"))
    assert "raspi-config" in reason(rig, "header")
    assert "/dev/ttyS0 has a login shell" in rig.guest.attempt(as_pi("keyrig doctor"))[1]

    rig.guest.run("systemctl stop keyrig serial-getty@ttyS0; systemctl start keyrig")
    try:
        # A getty leaves its port in the group tty. Adding the device again stands for the reboot.
        assert "reboot" in reason(rig, "header")
        rig.guest.run("udevadm trigger --settle --action=add /dev/ttyS0")
        wait_until(lambda: rig.status()["feeds"]["header"]["state"] != "down", "the port to be opened")
    finally:
        rig.guest.run("systemctl stop keyrig; systemctl start serial-getty@ttyS0")


def test_the_unit_allows_a_pis_kinds_of_port_and_says_how_to_add_another(rig):
    majors = {"acm": 166, "ama": 204, "other": 120}
    for name, major in majors.items():
        rig.guest.run(f"mknod -m 660 /dev/test-{name} c {major} 64; chgrp dialout /dev/test-{name}")
    rig.start("".join(feed(name, f"/dev/test-{name}") for name in majors))
    # The guest has no driver for these, which an open finds only if the policy has let it through.
    assert "No such device" in reason(rig, "acm")
    assert "No such device" in reason(rig, "ama")
    assert "DeviceAllow=char-120 rw" in reason(rig, "other")


def test_modem_manager_is_told_to_ignore_the_listed_makers_but_not_all_on_their_hubs(rig):
    def is_ignored(listed):
        """QEMU has nothing of Raspberry Pi's, so another maker takes its place in a copy of the rules."""
        rig.guest.run(f"sed s/2e8a/{listed}/ {RULES} >/etc/udev/rules.d/60-keyrig.rules")
        # ModemManager looks at the USB device and at the port.
        devices = "$(realpath /sys/class/tty/ttyUSB0/device/../..) /dev/ttyUSB0"
        rig.guest.run(f"udevadm control --reload; udevadm trigger --settle {devices}")
        return "ID_MM_DEVICE_IGNORE=1" in rig.guest.run(f"udevadm info {devices}")

    rig.start()
    rig.guest.plug_usb_serial()
    try:
        wait_until(lambda: rig.guest.attempt("test -e /dev/ttyUSB0")[0] == 0, "the port")
        assert not is_ignored(ROOT_HUBS_MAKER)
        assert is_ignored(ADAPTERS_MAKER)
    finally:
        rig.guest.run("rm -f /etc/udev/rules.d/60-keyrig.rules; udevadm control --reload")
        rig.guest.unplug_usb_serial()
