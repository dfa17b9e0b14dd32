# Leaves `root.img` in the current folder: the Debian release $1, with systemd, one ordinary user, `pi`,
# and the packages that the other arguments name, without those that they only recommend.
# It knows nothing of keyrig, and has no gpio group: `keyrig install-service` must bring all it needs.

release=$1
shift
# The tests' own tools are only downloaded, so that they cannot hide a package that the README leaves out.
download='env -u APT_CONFIG chroot "$1" apt-get install -yd --no-install-recommends -o Dir::Cache::archives=/opt'
mmdebstrap --variant=apt --include="systemd systemd-sysv udev dbus sudo passwd login $*" \
    --customize-hook='chroot "$1" useradd --create-home --shell /bin/bash --groups dialout pi' \
    --customize-hook="$download gpiod procps tzdata swig" \
    "$release" root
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

mke2fs -q -t ext4 -d root root.img 2G
rm -rf --one-file-system root
