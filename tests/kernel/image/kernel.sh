# Leaves `vmlinuz` and `initrd` in the current folder: Debian's kernel, plus gpio-sim, which Debian does not build.
# Nothing is installed on the host.

series=6.12
release=$(apt-cache depends "linux-image-$series-amd64" | sed -n 's/.*Depends: linux-image-//p')
version=${release%-amd64}

mkdir work
cd work
apt-get download "linux-image-$release" "linux-headers-$release" "linux-headers-$version-common" \
    "linux-kbuild-$version" "linux-source-$series" busybox-static
for package in *.deb; do
    dpkg -x "$package" tree
done
tree=$PWD/tree
[ -d tree/lib/modules ] || ln -s ../usr/lib/modules tree/lib/modules

mkdir sim
tar -xf "tree/usr/src/linux-source-$series.tar.xz" -C sim --occurrence --transform 's|.*/||' \
    "linux-source-$series/drivers/gpio/gpio-sim.c" "linux-source-$series/kernel/irq/irq_sim.c"
# irq_sim is written to be built in: as a module it needs a licence, and may call only what is exported.
sed -i -e '1a #include <linux/module.h>' -e '$a MODULE_LICENSE("GPL");' \
    -e 's/handle_simple_irq(.*/generic_handle_irq_safe(irqnum);/' sim/irq_sim.c
# A Pi keeps driving an output after its process dies, where gpio-sim would let it fall back to its pull.
sed -i '/^static void gpio_sim_free/,/^}/s/__assign_bit/if (test_bit(offset, chip->direction_map)) &/' sim/gpio-sim.c
echo 'obj-m := irq_sim.o gpio-sim.o' >sim/Kbuild
headers=$tree/usr/src/linux-headers-$release
sed -i "s| /usr/src/| $tree/usr/src/|" "$headers/Makefile"
make -C "$headers" M="$PWD/sim" CONFIG_DEBUG_INFO_BTF_MODULES= modules

mkdir -p initrd/{modules,dev,root}
depmod -b "$tree" "$release"
modules=$(modprobe -d "$tree" -S "$release" -a --show-depends \
    virtio_pci virtio_blk crc32c_generic ext4 9pnet_virtio 9p configfs uhci_hcd ftdi_sio autofs4 |
    awk '$1 == "insmod" && $2 !~ /crc32c-intel/ && !seen[$2]++ { print $2 }')
number=100 # init loads them in the order of their names
for module in $modules sim/irq_sim.ko sim/gpio-sim.ko; do
    number=$((number + 1))
    xz --decompress --force --stdout "$module" >"initrd/modules/$number-$(basename "$module" .xz)"
done
cp "$(find tree -type f -name busybox -path '*bin/*')" initrd/busybox
cat >initrd/init <<'INIT'
#!/busybox sh
set -e
/busybox mount -t devtmpfs dev /dev
for module in /modules/*; do /busybox insmod "$module"; done
/busybox mount -t ext4 /dev/vda /root
exec /busybox switch_root /root /sbin/init
INIT
chmod +x initrd/init
(cd initrd && find . | cpio --quiet -o -H newc) >../initrd
cp "tree/boot/vmlinuz-$release" ../vmlinuz
cd ..
rm -rf work
