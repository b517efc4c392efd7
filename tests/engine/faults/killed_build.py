"""Builds, and sends itself SIGKILL in the first step that has a delay: after it, or as the step ends."""

import json
import os
import signal
import sys
import threading

import wheelforge

recipe, delays = sys.argv[1], json.loads(sys.argv[2])
chosen = {}


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def observe(event):
    if event.state == "running" and event.step in delays and chosen.setdefault("step", event) is event:
        print(event.step, flush=True)
        threading.Timer(delays[event.step], die).start()
    elif event.state == "done" and chosen and chosen["step"].step == event.step:
        die()


wheelforge.build(recipe, python="3.11", settings=wheelforge.load_settings(jobs=1), observer=observe)
