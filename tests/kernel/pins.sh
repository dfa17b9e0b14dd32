# Sourced in the guest: a simulated chip that is labelled as a Pi 4's, and switches to ground on its lines.

make_chip() {
    local chip=/sys/kernel/config/gpio-sim/pi
    mkdir -p $chip/bank0
    echo 58 >$chip/bank0/num_lines
    echo pinctrl-bcm2711 >$chip/bank0/label
    echo 1 >$chip/live
    udevadm settle
    ln -sfn /sys/devices/platform/"$(<$chip/dev_name)"/"$(<$chip/bank0/chip_name)" /run/chip
}

remove_chip() { echo 0 >/sys/kernel/config/gpio-sim/pi/live; }

# These start no process, so their edges are close together however slow the emulation is.
close() { for pin; do echo pull-down >"/run/chip/sim_gpio$pin/pull"; done; }
open() { for pin; do echo pull-up >"/run/chip/sim_gpio$pin/pull"; done; }

tap() {
    close "$@"
    sleep 0.15
    open "$@"
    sleep 0.15
}

led() { cat /run/chip/sim_gpio24/value; }
