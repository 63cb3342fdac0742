#!/usr/bin/env bash
# Runs the package under systemd, the container under Docker, and a power cut, in a virtual machine with no network.
#
#   packaging/build.sh && sudo packaging/vm-test.sh OLD.deb [WORK_DIR]
#
# OLD.deb is the last release for amd64. It needs debootstrap, e2fsprogs and qemu-system-x86, but no KVM.
# WORK_DIR keeps the Debian system for the next run. The script copies itself into that, and runs the guest_ functions there.
set -Eeuo pipefail

host() {
	local old=$1 repository
	repository=$(dirname "$0")/..
	work=${2:-$(mktemp -d)}
	[ -x "$work/root/usr/bin/docker" ] || debootstrap --variant=minbase \
		--include=linux-image-cloud-amd64,systemd-sysv,dbus,udev,apparmor,docker.io,docker-compose,iptables,busybox-static,mosquitto,mosquitto-clients,ca-certificates \
		bookworm "$work/root"

	local files=$work/root/test
	rm -rf "$files" "$work/disk"
	mkdir -p "$files/source"
	git -C "$repository" ls-files -z Dockerfile docker-compose.yml config.example.yaml deploy go.mod go.sum |
		tar -C "$repository" --null -T - -c | tar -C "$files/source" -x
	cp "$0" "$files/vm-test.sh"
	cp "$old" "$files/old.deb"
	cp "$repository"/dist/weir_*_amd64.deb "$files/new.deb"
	cp "$repository/dist/weir-linux-amd64" "$files/weir"
	echo '127.0.0.1 localhost' >"$work/root/etc/hosts"
	rm -f "$work"/root/etc/systemd/system/*.wants/{docker,containerd,mosquitto}.*
	cat >"$work/root/etc/systemd/system/test.service" <<-'END'
		[Unit]
		Wants=multi-user.target
		After=multi-user.target
		SuccessAction=poweroff
		FailureAction=poweroff
		[Service]
		Type=oneshot
		ExecStart=/test/vm-test.sh guest
		StandardOutput=tty
		TTYPath=/dev/ttyS0
	END
	mkfs.ext4 -q -d "$work/root" "$work/disk" 4G

	finish package
	finish container
	cut_the_power
}

boot() { # STAGE
	: >"$work/$1.log"
	qemu-system-x86_64 -m 1024 -nic none -display none -no-reboot -serial "file:$work/$1.log" \
		-drive "file=$work/disk,format=raw,if=virtio" -kernel "$work"/root/boot/vmlinuz-* -initrd "$work"/root/boot/initrd.img-* \
		-append "root=/dev/vda rw quiet panic=1 console=ttyS0 systemd.unit=test.service systemd.mask=serial-getty@ttyS0.service systemd.setenv=STAGE=$1 systemd.setenv=ACKED=${acked:-0}" &
	machine=$!
	trap 'kill $machine 2>/dev/null || true' EXIT
}

await_log() { # STAGE PATTERN
	local limit=$((SECONDS + 1200))
	until grep -aq "$2" "$work/$1.log"; do
		if ((SECONDS > limit)) || ! kill -0 "$machine" 2>/dev/null; then
			grep -aq "$2" "$work/$1.log" && return
			tail -n 60 "$work/$1.log"
			exit 1
		fi
		sleep 0.2
	done
}

finish() { # STAGE
	boot "$1"
	await_log "$1" "^passed: $1"
	wait "$machine"
	grep -ao 'ok: .*' "$work/$1.log"
}

# The broker logs each of Weir's acknowledgements to the console. Their ids count up from 1, as the payloads do.
cut_the_power() {
	boot load
	await_log load 'Received PUBACK from cut (Mid: 1500'
	kill -9 "$machine"
	wait "$machine" 2>/dev/null || true
	acked=$(sed -n 's/.*Received PUBACK from cut (Mid: \([0-9]*\),.*/\1/p' "$work/load.log" | tail -n 1)
	finish recovery
}

ok() { echo "ok: $*"; }

eventually() {
	local limit=$((SECONDS + 90))
	until "$@" >/dev/null 2>&1; do
		((SECONDS < limit))
		sleep 1
	done
}

metric_is() { busybox wget -qO- http://127.0.0.1:9347/metrics | grep -x "weir_$1.* $2"; }

# configure holds each message for an hour. Any edit of that pipeline releases them.
configure() { # SETTINGS [WINDOW]
	printf '%s\npipelines: [{name: p, from: in, steps: [window: {time: %s, select: all}], to: out}]\n' "$1" "${2:-1h}" >/etc/weir/config.yaml
}

hold() {
	eventually metric_is ready 1
	seq 100 | mosquitto_pub -q 1 -t in -l
	eventually metric_is held_messages 100
}

subscribe() { mosquitto_sub -c -i consumer -q 1 -t out "$@"; }

release() { # SETTINGS COUNT
	subscribe -E
	configure "$1" 1s
	eventually metric_is ready 1
	systemctl reload weir
	subscribe -C "$2" -W 60 | cmp - <(seq "$2")
}

install_package() { dpkg --install "/test/$1.deb" </dev/null; }

upgrade_with() { # SETTINGS
	install_package old
	configure "$1"
	echo WEIR_LOG_LEVEL=warn >/etc/default/weir
	systemctl enable --now weir
	hold
	install_package new
	[ "$(stat -c %a /etc/default/weir) $(cat /etc/default/weir)" = '600 WEIR_LOG_LEVEL=warn' ]
	release "$1" 100
}

guest_package() {
	local on_ssd='state: {dir: /mnt/ssd/weir}' override=/etc/systemd/system/weir.service.d/00-old-state.conf
	echo 'max_queued_messages 0' >/etc/mosquitto/conf.d/queue.conf
	systemctl start mosquitto

	install_package new
	[ "$(stat -c %a /etc/default/weir)" = 600 ]
	systemctl enable --now weir
	eventually metric_is ready 1
	ok 'the package runs as installed'

	echo 'pipelines: nonsense' >/etc/weir/config.yaml
	if systemctl reload weir; then false; fi
	configure ''
	systemctl reload weir
	hold
	ok 'a reload refuses a bad file, and takes a good one'

	dpkg --remove weir
	if metric_is ready 1; then false; fi
	install_package new
	release '' 100
	ok 'after removing and reinstalling, it runs with its state'

	install -d -o weir -g weir /mnt/ssd/weir
	configure "$on_ssd"
	systemctl restart weir
	[ -S /mnt/ssd/weir/watch.sock ]
	ok 'state.dir moves the state'

	dpkg --purge weir
	[ -z "$(find /etc /var/lib -name 'weir*')" ]
	rm -r /mnt/ssd/weir
	ok 'a purge leaves nothing in /etc or /var/lib'

	upgrade_with ''
	[ ! -e $override ]
	dpkg --purge weir
	ok 'an upgrade keeps held messages and /etc/default/weir, and asks nothing'

	upgrade_with "$on_ssd"
	[ -e $override ]
	dpkg --purge weir
	ok 'an upgrade keeps the state where the old unit overrode state.dir'

	mkdir -p "$(dirname $override)"
	printf '[Service]\nExecStart=\nExecStart=/usr/bin/weir run -c /srv/config.yaml\n' >"$(dirname $override)/own.conf"
	ln -s /etc/weir/config.yaml /srv/
	upgrade_with ''
	dpkg --purge weir
	rm -r "$(dirname $override)"
	ok 'an upgrade keeps the state of a service that reads another file'
}

# With no network, the base images are stand-ins: Debian's Mosquitto, and a go that copies the finished binary.
make_images() {
	mkdir -p /tmp/go/{bin,etc/ssl/certs} /tmp/mosquitto
	cp /bin/busybox /test/weir /tmp/go/bin/
	for applet in sh cp mkdir; do ln -s busybox /tmp/go/bin/$applet; done
	cp /etc/ssl/certs/ca-certificates.crt /tmp/go/etc/ssl/certs/
	printf '#!/bin/sh\n[ "$1" != build ] || cp /bin/weir /weir\n' >/tmp/go/bin/go
	chmod +x /tmp/go/bin/go
	tar -C /tmp/go -c . | docker import - golang:1.26
	ldd /usr/sbin/mosquitto | grep -o '/[^ ]*' | xargs cp --parents -L -t /tmp/mosquitto /usr/sbin/mosquitto /etc/passwd /etc/group
	install -d -o mosquitto /tmp/mosquitto/mosquitto/data
	tar -C /tmp/mosquitto -c . | docker import -c 'CMD ["/usr/sbin/mosquitto", "-c", "/mosquitto/config/mosquitto.conf"]' - eclipse-mosquitto:2.0
}

guest_container() {
	export COMPOSE_HTTP_TIMEOUT=300
	systemctl start docker
	make_images
	cd /test/source
	docker-compose --file deploy/nats/docker-compose.yml config --quiet
	docker-compose up --build --detach
	eventually metric_is ready 1
	eventually sh -c 'docker ps --filter health=healthy | grep weir'
	ok 'the compose file runs, and its health check passes'

	sed -i 's/time: 1s/time: 1h/; s/name: temperature/name: edited/' config.example.yaml # replaces the file, as editors do
	docker kill --signal HUP source_weir_1
	eventually metric_is 'pipeline_info.*edited' 1
	ok 'a reload in the container reads what an editor has saved'

	mosquitto_pub -q 1 -t sensors/a/telemetry -m '{"deviceId":"a"}'
	eventually metric_is 'held_messages.*edited' 1
	docker-compose up --detach --force-recreate --no-deps weir
	eventually metric_is 'held_messages.*edited' 1
	ok 'a new container has the state of the old'
	docker-compose down
}

cut_settings='broker: {client_id: cut}'

guest_load() {
	printf 'listener 1883 127.0.0.1\nallow_anonymous true\nlog_type debug\nmax_queued_messages 0\n' >/tmp/mosquitto.conf
	mosquitto -c /tmp/mosquitto.conf 2>&1 | grep --line-buffered 'PUBACK from cut' &
	install_package new
	configure "$cut_settings"
	systemctl enable --now weir
	eventually metric_is ready 1
	sync
	seq 60000 | mosquitto_pub -q 1 -t in -l
	sleep 300
}

guest_recovery() {
	systemctl start mosquitto
	release "$cut_settings" "$ACKED"
	ok "all $ACKED messages that were acknowledged before a power cut came out after it"
}

if [ "${1:?give the Debian package of the last release}" = guest ]; then
	trap 'echo "failed at line $LINENO: $BASH_COMMAND" >&2; journalctl --no-pager -n 20 -u weir >&2' ERR
	"guest_$STAGE"
	echo "passed: $STAGE"
else
	host "$@"
fi
