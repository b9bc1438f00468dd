"""An arm that has stopped above a rack checks that each slot holds the right part.

robosight serve --camera wrist=/dev/video0
python examples/rack_check.py wrist A1=mug A2=can B1=empty

The slots are the camera's saved regions: see docs/cameras.md.
"""

import argparse
import sys

from robosight import Client

parser = argparse.ArgumentParser()
parser.add_argument("camera")
parser.add_argument("slots", nargs="+", metavar="SLOT=LABEL")
parser.add_argument("--model", default="default")
options = parser.parse_args()

# Move the arm here, and wait for it to stop. The frame is captured after the request arrives, so it never shows
# the move. If the camera has failed, this raises an error instead of answering from an old frame.
with Client(model=options.model) as robot:
    found = {slot.name: slot.label for slot in robot.classify_regions(camera=options.camera).results}

expected = dict(slot.split("=", 1) for slot in options.slots)
if unsaved := expected.keys() - found.keys():
    parser.error(f"the camera has no region {min(unsaved)}")
wrong = [name for name, label in expected.items() if found[name] != label]
for name in wrong:
    print(f"{name}: expected {expected[name]}, found {found[name] or 'nothing known'}")
print("The rack needs attention." if wrong else "The rack is in order.")
sys.exit(bool(wrong))
