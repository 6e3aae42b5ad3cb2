#!/bin/sh
# Builds vmlinuz and initrd.cpio in the current folder, from the kernel package $1,
# Debian 12's other packages and the file "init". Nothing is installed on this machine.
set -eu

mkdir debs packages root
(cd debs && apt-get -qq download "$1" busybox-static perftest ibverbs-utils ibverbs-providers \
	rdmacm-utils librdmacm1 libibverbs1 libibumad3 iproute2 libnl-3-200 libnl-route-3-200 libpci3 \
	libmnl0 libbsd0 libmd0 libcap2 libgcc-s1 ethtool libbpf1 libelf1 zlib1g libxtables12)
for deb in debs/*.deb; do
	dpkg -x "$deb" packages
done

lib=usr/lib/x86_64-linux-gnu
mkdir -p root/bin root/sbin root/run root/var root/dev root/proc root/sys root/tmp root/modules root/lib64 root/etc/libibverbs.d root/$lib/libibverbs
cp packages/boot/vmlinuz-* vmlinuz
cp packages/bin/busybox .
cp busybox root/bin/
cp packages/bin/ip packages/sbin/ethtool packages/sbin/tc root/sbin/
ln -s ../run root/var/run
install -m 755 init root/init
for tool in rdma rping ibv_devinfo ibv_rc_pingpong ib_write_bw ib_send_bw ib_read_bw ib_write_lat; do
	cp packages/usr/bin/$tool root/bin/
done
cp packages/etc/libibverbs.d/rxe.driver root/etc/libibverbs.d/
cp -L packages/$lib/libibverbs/librxe-*.so root/$lib/libibverbs/
# The C library opens libgcc_s by name to cancel a thread, so ldd does not list it.
cp packages/lib/x86_64-linux-gnu/libgcc_s.so.1 root/$lib/
cp -L /lib64/ld-linux-x86-64.so.2 root/lib64/
LD_LIBRARY_PATH=$PWD/packages/$lib:$PWD/packages/lib/x86_64-linux-gnu ldd root/bin/[ir]* root/sbin/* root/$lib/libibverbs/* |
	sed -n 's/.* => \(.*\) (0x.*/\1/p' | sort -u | while read -r library; do
	cp -L "$library" root/$lib/
done

# add numbers a module after those that it depends on, which is the order of loading.
n=100
add() {
	local file dependency
	if [ -e "$1.ko" ] || grep -q "/$1.ko" packages/lib/modules/*/modules.builtin; then
		return
	fi
	file=$(find packages/lib/modules -name "$1.ko*")
	case $file in
	*.xz) ./busybox xzcat "$file" ;;
	*) cat "$file" ;;
	esac >"$1.ko"
	for dependency in $(tr '\0' '\n' <"$1.ko" | sed -n 's/^depends=//p' | tr , ' '); do
		add "$dependency"
	done
	n=$((n + 1))
	cp "$1.ko" "root/modules/$n-$1.ko"
}
# rxe needs crc32_generic for the ICRC, and does not say so.
for module in virtio_pci virtio_net veth e1000 crc32_generic rdma_rxe rdma_ucm bridge sch_tbf sch_red; do
	add $module
done

(cd root && find . | bin/busybox cpio -o -H newc) >initrd.cpio
rm -r debs packages root ./*.ko
