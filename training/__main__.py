"""Give the measuring networks another round of training: `python -m training`. It resumes."""

import json

import torch

from fetometry.networks.manifests import DEFAULTS_FILE
from training.checkpoint import CHECKPOINT, Models
from training.command import parse_arguments
from training.data import load_rows
from training.export import write_json
from training.recipe import teacher_features, train_round
from training.shipping import ship

arguments = parse_arguments(__doc__, can_go_on=True)
rows = [row for row in load_rows("train") if not row.held_out]
torch.manual_seed(0)
models = Models() if arguments.from_scratch else Models.load(CHECKPOINT)
features = teacher_features(rows, arguments.work)
train_round(models, rows, features, arguments.work, effort=arguments.effort, batch=arguments.batch)
folder = ship(models, rows, load_rows("validation"), arguments.weights)
models.save(CHECKPOINT)

defaults = arguments.weights / DEFAULTS_FILE
earlier = json.loads(defaults.read_bytes()) if defaults.exists() else {}
write_json(defaults, earlier | {"network": folder.name})
print(f"The network is now {folder}. The one before it can be deleted.")
