"""A sorter that reacts once to each part that passes a camera, however many frames show it.

robosight serve --camera belt=/dev/video0
python examples/sorter.py belt

Edit BINS, and name your model with Client(model=...). If the parts were taught in a box, pass that `box=`, or
`task="detect"`, to `watch`.
"""

import sys

from robosight import Client

BINS = {"gear": 1, "can": 2}
OTHERS = 0

with Client() as robot:
    for event in robot.cameras.watch(sys.argv[1]):
        if event.type in ("appeared", "changed") and event.label:
            print(f"{event.label} -> bin {BINS.get(event.label, OTHERS)}", flush=True)
        elif event.type == "fault" and event.state.fault:
            print(f"Stop the belt: {event.state.fault.detail}", flush=True)
        elif event.type == "recovered":
            print("Start the belt.", flush=True)
