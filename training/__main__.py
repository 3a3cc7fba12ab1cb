"""Rebuild the measuring network: `python -m training`. Run it again to resume."""

import json

from fetometry.networks.manifests import DEFAULTS_FILE
from training.command import parse_arguments
from training.data import load_rows
from training.export import write_json
from training.recipe import teacher_features, train_network
from training.shipping import ship

arguments = parse_arguments(__doc__)
rows = [row for row in load_rows("train") if not row.held_out]
features = teacher_features(rows, arguments.work)
model = train_network(rows, features, arguments.work, effort=arguments.effort)
folder = ship(model, rows, load_rows("validation"), arguments.weights)

defaults = arguments.weights / DEFAULTS_FILE
earlier = json.loads(defaults.read_bytes()) if defaults.exists() else {}
write_json(defaults, earlier | {"network": folder.name})
print(f"The network is now {folder}. The one before it can be deleted.")
