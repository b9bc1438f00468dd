"""Teach from a folder that holds one folder for each object, train, and save the model as a file.

python examples/teach_folder.py pictures/ parts.robosight
"""

import argparse

from robosight import Client

parser = argparse.ArgumentParser()
parser.add_argument("folder")
parser.add_argument("file")
parser.add_argument("--model", default="default")
options = parser.parse_args()

with Client(model=options.model) as robot:  # The service is at ROBOSIGHT_URL, and its key in ROBOSIGHT_API_KEY.
    added = robot.teach_folder(options.folder)
    print(f"Added {added.added} pictures.")
    for rejected in added.rejected:
        print(f"Passed over {rejected.name}: {rejected.reason}")

    trained = robot.train()
    print(f"Version {trained.version} knows {', '.join(trained.labels)}.")
    for advice in trained.report.advice:
        print(advice)

    robot.transfer.export_to(options.file)
