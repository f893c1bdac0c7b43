# The paper's anchors, assignment and losses on the small backbone: an ablation that two cores can run.
_BASE_: ../twin_lite_ssdd.yaml
MODEL:
  BACKBONE:
    FREEZE_AT: 2
  RESNETS:
    OUT_FEATURES: [res3, res4]
  FPN:
    IN_FEATURES: [res3, res4]
  ANCHOR_GENERATOR:
    SIZES: [[16, 20.2, 25.4], [32, 40.3, 50.8], [64, 80.6, 101.6]]
    ASPECT_RATIOS: [[0.5, 1.0, 2.0]]
  RETINANET:
    IN_FEATURES: [p3, p4, p5]
    BBOX_REG_LOSS_TYPE: smooth_l1
    TOPK_CANDIDATES_TEST: 1000
  TWIN:
    ASSIGNMENT: iou
    BOX_WEIGHT: 1.0
    RRC:
      WEIGHT: 1.0
    CML:
      DISTANCE: l1
INPUT:
  SAR:
    CALIBRATE_PICTURES: False
    CROP_SIZE: 192
SOLVER:
  MAX_ITER: 1500
  CHECKPOINT_PERIOD: 1500
OUTPUT_DIR: output/twin_lite_paper_losses
