# shellcheck shell=bash
# The lab VM's pid 1: installs whywait and its boot unit, and boots systemd, which runs guest.sh.
set -e
cp -r bin /tmp/bin && mount --bind /tmp/bin bin # off the 9p share, whose waits are not the subject
mount --bind /tmp/bin /usr/local/bin
mount -t tmpfs run /run
mount -t tmpfs units /etc/systemd/system # hides this machine's own services
cd /etc/systemd/system
cp /lab/whywait-boot.service .
mkdir sysinit.target.wants && ln -s ../whywait-boot.service sysinit.target.wants
# None of these has a bearing on the unit, and each takes the emulator a second or more.
for unit in /usr/lib/systemd/system/{sysinit,local-fs}.target.wants/*; do
  ln -sf /dev/null "${unit##*/}"
done
mount -t tmpfs generators /usr/lib/systemd/system-generators

cat >slow.service <<'UNIT'
[Unit]
DefaultDependencies=no
After=sysinit.target
[Service]
Type=oneshot
ExecStart=/usr/bin/sleep 1
UNIT
cat >lab.service <<'UNIT'
[Unit]
DefaultDependencies=no
Wants=sysinit.target slow.service
After=slow.service
[Service]
WorkingDirectory=/lab
StandardOutput=tty
TTYPath=/dev/console
ExecStart=/bin/bash -c 'bash guest.sh; /finish $$?'
UNIT
exec /usr/lib/systemd/systemd --unit=lab.service --show-status=no --log-target=null
