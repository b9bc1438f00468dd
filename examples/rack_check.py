"""An arm that has stopped above a rack checks that each slot holds the right part.

robosight serve --camera wrist=/dev/video0
python examples/rack_check.py wrist

Edit SLOTS and EXPECTED, and name your model with Client(model=...). Without `regions=`, the regions that are saved
for the camera are used.
"""

import sys

from robosight import Client

SLOTS = {"A1": (0, 0, 320, 240), "A2": (320, 0, 320, 240), "B1": (0, 240, 320, 240), "B2": (320, 240, 320, 240)}
EXPECTED = {"A1": "mug", "A2": "can", "B1": "gear", "B2": "gear"}

# Move the arm here, and wait for it to stop. The frame is captured after the request arrives, so it never shows
# the move. If the camera has failed, this raises an error instead of answering from an old frame.
with Client() as robot:
    rack = robot.classify_regions(regions=SLOTS, camera=sys.argv[1])

wrong = [slot for slot in rack.results if slot.label != EXPECTED[str(slot.name)]]
for slot in wrong:
    print(f"{slot.name}: expected {EXPECTED[str(slot.name)]}, found {slot.label or 'nothing known'}")
print("The rack needs attention." if wrong else "The rack is in order.")
sys.exit(bool(wrong))
