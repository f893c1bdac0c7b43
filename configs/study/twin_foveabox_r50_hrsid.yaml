_BASE_: ../twin_r50_hrsid.yaml
MODEL:
  META_ARCHITECTURE: TwinFoveaBox
  ANCHOR_GENERATOR: # one square per cell, whose side is the level's base edge
    SIZES: [[16], [32], [64], [128], [256]]
    ASPECT_RATIOS: [[1.0]]
    OFFSET: 0.5
  RETINANET:
    FOCAL_LOSS_ALPHA: 0.4
    FOCAL_LOSS_GAMMA: 1.5
OUTPUT_DIR: output/twin_foveabox_r50_hrsid
