# A cheaper camera detector, with slightly looser boxes: a narrower network that imitates the shipped one.
_BASE_: twin_lite_camera_stage2.yaml
MODEL:
  WEIGHTS: twin_det/weights/twin_lite_camera.safetensors
  BACKBONE:
    FREEZE_AT: 1
  RESNETS:
    MIDDLE_CHANNELS: [32, 32, 64, 64, 128, 128]
SOLVER:
  IMITATE: True
  FIXED_NORMS_FROM: 0
  IMS_PER_BATCH: 3
  BASE_LR: 0.00012
  WEIGHT_DECAY: 0.0
  MAX_ITER: 3400
SEED: 3
OUTPUT_DIR: output/twin_lite_camera_narrow
