#!/usr/bin/env bash
# Usage: test/slurm.sh COMMAND...
# Runs a command beside a private one-node Slurm on loopback, and then stops that Slurm. It touches no system file.
# It needs Debian's packages: apt-get install slurmctld slurmd slurm-client munge
set -euo pipefail
export PATH=$PATH:/usr/sbin
home=$(mktemp -d)
chmod 755 "$home"
daemons=()
# shellcheck disable=SC2329  # the trap calls it
finish() {
    scancel --me 2>/dev/null || true
    for _ in $(seq 50); do [ -n "$(squeue --noheader 2>/dev/null)" ] || break; sleep 0.2; done
    kill "${daemons[@]}" 2>/dev/null || true
    wait
    rm -rf "$home"
}

read -r controller node < <(python3 -c '
import socket
sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(2)]
print(*(each.getsockname()[1] for each in sockets))')
export SLURM_CONF=$home/slurm.conf
# The daemons listen on the address of the machine's name alone. The node claims four cores, so that jobs overlap.
cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=$controller
SlurmdPort=$node
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthType=auth/munge
AuthInfo=socket=$home/munge.socket,cred_expire=5
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/spool
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4 RealMemory=64000
PartitionName=test Nodes=localhost Default=YES State=UP
CONF
trap finish EXIT

mkdir "$home/state" "$home/spool"
mungekey --create --keyfile="$home/munge.key"
munged --foreground --force --socket="$home/munge.socket" --key-file="$home/munge.key" \
    --pid-file="$home/munge.pid" --seed-file="$home/munge.seed" >"$home/log" 2>&1 &
daemons+=($!)
for _ in $(seq 50); do [ -S "$home/munge.socket" ] || sleep 0.1; done
slurmctld -D >>"$home/log" 2>&1 &
daemons+=($!)
slurmd -D -N localhost >>"$home/log" 2>&1 &
daemons+=($!)

for _ in $(seq 100); do
    if [ "$(sinfo --noheader --format=%T 2>/dev/null)" = idle ]; then
        "$@"
        exit
    fi
    sleep 0.2
done
cat "$home/log" >&2
echo "slurm.sh: Slurm did not start." >&2
exit 1
