"""The names of stored files, and the version of their formats (see docs/formats.md)."""

FORMAT_VERSION = 1

# DATA
TRAIN_PICKLE = "train.pkl"
VALID_PICKLE = "valid.pkl"
TRAIN_TEXT = "train.jsonl"
VALID_TEXT = "valid.jsonl"
STATS = "stats.json"
DROPPED = "dropped.jsonl"
REPORT = "report.html"
INDEX = "index"

# The classic project's DATA
CLASSIC_TRAIN_PICKLE = "medical_train.pkl"
CLASSIC_VALID_PICKLE = "medical_valid.pkl"

# A vocabulary, in DATA and in a checkpoint
TOKENIZER = "tokenizer.json"
TOKENIZER_CONFIG = "tokenizer_config.json"
BERT_VOCAB = "vocab.txt"

# RUN
BEST = "best"
LAST = "last"
STATE = "state.pt"
CACHE = "cache"
METRICS = "metrics.jsonl"
LOG = "train.log"
CURVES = "curves.png"
TENSORBOARD = "tensorboard"
LOCK = ".lock"

# A checkpoint
MODEL_CONFIG = "config.json"
GENERATION_CONFIG = "generation_config.json"
WEIGHTS = "model.safetensors"
CLASSIC_WEIGHTS = "pytorch_model.bin"
CARD = "xiaoyi.json"
CALIBRATION = "calibration.json"

# A triage classifier
TRIAGE_CARD = "triage.json"
TRIAGE_WEIGHTS = "triage.npz"
