#!/usr/bin/env python3
"""Stands in for `systemctl --user`: it runs the unit's own command line, in the unit's environment and no other."""
import os, shlex, signal, subprocess, sys, time

home = os.environ["HOME"]
verb = sys.argv[2]
with open(f"{home}/calls", "a") as calls:
    print(*sys.argv[1:], file=calls)
pid_file = f"{home}/pid"

if verb == "is-active":
    sys.exit(0 if os.path.exists(pid_file) else 3)
if verb in ("restart", "disable") and os.path.exists(pid_file):
    os.kill(int(open(pid_file).read()), signal.SIGTERM)
    os.remove(pid_file)
    time.sleep(2)
if verb == "restart":
    env = {"HOME": home}
    for line in open(f"{home}/.config/systemd/user/reckon.service"):
        key, _, value = line.replace("%%", "%").partition("=")
        if key == "ExecStart":
            command = [word.replace("$$", "$") for word in shlex.split(value)]
        if key == "Environment":
            env.update(word.split("=", 1) for word in shlex.split(value))
    quiet = subprocess.DEVNULL
    daemon = subprocess.Popen(command, env=env, cwd="/", stdin=quiet, stdout=quiet, stderr=quiet)
    with open(pid_file, "w") as pid:
        pid.write(str(daemon.pid))
