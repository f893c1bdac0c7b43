# A camera detector of little over half the cost, with looser boxes: the shipped one, with narrower blocks.
_BASE_: twin_lite_camera_stage2.yaml
MODEL:
  WEIGHTS: twin_det/weights/twin_lite_camera.safetensors
  BACKBONE:
    FREEZE_AT: 1
  RESNETS:
    MIDDLE_CHANNELS: [32, 16, 64, 48, 128, 112]
SOLVER:
  MAX_ITER: 4400
SEED: 3
OUTPUT_DIR: output/twin_lite_camera_narrow
