# The shipped RPN. docs/tracker-model-card.md lists the datasets, in the order of these weights.
SOLVER:
  MAX_ITER: 18000
  CHECKPOINT_PERIOD: 1000
SIAMOL:
  TRAIN:
    DATASET_WEIGHTS: [11, 10, 7, 6, 14, 14, 32, 6]
    CACHED_IMAGES: 10000
