#!/bin/bash
# Usage: start.sh DIR, as root, as the first process of new PID, network, mount and host-name namespaces.
# Runs a Slurm cluster of a head and the nodes n1 and n2, with no route out. Killing this process ends it all.
set -eu
state=$1
nodes=(1 2)

hostname head
ip link set lo up
ip link add fabric type bridge
ip address add 10.99.0.1/24 dev fabric
ip link set fabric up
{
    echo '127.0.0.1 localhost'
    echo '10.99.0.1 head'
    for i in "${nodes[@]}"; do echo "10.99.0.1$i n$i"; done
} >"$state/hosts"
mount --bind "$state/hosts" /etc/hosts

export SLURM_CONF=$state/slurm.conf
echo 'CgroupPlugin=cgroup/v1' >"$state/cgroup.conf" # slurmd loads one even though nothing below uses it
cat >"$SLURM_CONF" <<CONF
ClusterName=montbench
SlurmctldHost=head
SlurmUser=root
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state/controller
SlurmctldPidFile=$state/controller.pid
SlurmdSpoolDir=$state/spool-%n
SlurmdPidFile=$state/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
EnforcePartLimits=ALL
ReturnToService=2
NodeName=n[1-2] Sockets=1 CoresPerSocket=2 RealMemory=4000
PartitionName=main Nodes=ALL Default=YES MaxTime=60 State=UP
PartitionName=short Nodes=ALL MaxTime=1 State=UP
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
PartitionName=spare Nodes=ALL MaxTime=60 State=UP PriorityTier=0 GraceTime=5
CONF
mkdir "$state"/{controller,spool-n1,spool-n2}
(umask 077 && head -c 256 /dev/urandom >"$state/munge.key")
munged --force --socket="$state/munge.socket" --key-file="$state/munge.key" --pid-file="$state/munge.pid" \
    --seed-file="$state/munge.seed" --log-file="$state/munge.log"
slurmctld -D &

# A node has its own /dev/shm and /sys, so that MPI has to cross the network.
node() {
    hostname "n$1"
    ip link add eth0 type veth peer name "port$1" netns 1
    nsenter --target 1 --net ip link set "port$1" master fabric up
    mount -t sysfs sysfs /sys
    mount -t tmpfs tmpfs /dev/shm
    ip link set lo up
    ip address add "10.99.0.1$1/24" dev eth0
    ip link set eth0 up
    exec slurmd -D -N "n$1"
}
export -f node
for i in "${nodes[@]}"; do unshare --net --mount --uts --ipc bash -ec "node $i" & done
wait
