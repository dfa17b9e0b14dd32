# Leaves `root.img` in the current folder: a small Debian 12 with systemd and one ordinary user, `pi`.
# It knows nothing of keyrig, and has no gpio group: `keyrig install-service` must bring all it needs.

mmdebstrap --variant=apt --include=systemd,systemd-sysv,udev,dbus,python3,python3-venv,gpiod,sudo,procps,tzdata \
    --customize-hook='chroot "$1" useradd --create-home --shell /bin/bash --groups dialout pi' \
    bookworm root
chmod 700 root/home/pi
echo 'pi ALL=(ALL) NOPASSWD: ALL' >root/etc/sudoers.d/pi
echo guest >root/etc/hostname
echo '127.0.0.1 localhost guest' >root/etc/hosts
echo 'share /mnt 9p trans=virtio,version=9p2000.L,msize=512000,ro 0 0' >root/etc/fstab

cat >root/etc/systemd/system/test-agent.service <<'UNIT'
[Unit]
Description=Run the commands that the tests on the host send
RequiresMountsFor=/mnt

[Service]
ExecStart=/usr/bin/python3 /mnt/agent.py
UNIT
mkdir -p root/etc/systemd/system/multi-user.target.wants
ln -s ../test-agent.service root/etc/systemd/system/multi-user.target.wants/
# Stepping the clock would start these, in the middle of a test.
rm -f root/etc/systemd/system/timers.target.wants/*

mke2fs -q -t ext4 -d root root.img 900M
rm -rf --one-file-system root
