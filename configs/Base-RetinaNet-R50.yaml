# RetinaNet with ResNet-50 and the paper's 1x schedule. The paper gives no input or batch size: these are ours.
VERSION: 2
MODEL:
  META_ARCHITECTURE: RetinaNet
  WEIGHTS: timm/resnet50.tv_in1k
  PIXEL_MEAN: [123.675, 116.28, 103.53]
  PIXEL_STD: [58.395, 57.12, 57.375]
  BACKBONE:
    NAME: build_retinanet_resnet_fpn_backbone
  RESNETS:
    STRIDE_IN_1X1: False
    OUT_FEATURES: [res3, res4, res5]
  FPN:
    IN_FEATURES: [res3, res4, res5]
    NORM: BN # ImageNet's res5 is up to six times as strong as the finer levels, and would drown them
  ANCHOR_GENERATOR:
    SIZES: [[32, 40.3, 50.8], [64, 80.6, 101.6], [128, 161.3, 203.2], [256, 322.5, 406.4], [512, 645.1, 812.7]]
  RETINANET:
    TOWER_INIT: kaiming
    SMOOTH_L1_LOSS_BETA: 0.11
    TOPK_CANDIDATES_TEST: 5000
INPUT:
  FORMAT: RGB
  MIN_SIZE_TRAIN: [800]
  MIN_SIZE_TEST: 800
SOLVER:
  IMS_PER_BATCH: 4
  BASE_LR: 0.01
  MOMENTUM: 0.9
  WEIGHT_DECAY: 0.0001
  WARMUP_ITERS: 500
  EPOCHS: 12
  EPOCH_STEPS: [8, 11]
  MAX_ITER: -1
  STEPS: []
  CHECKPOINT_PERIOD: 1000
  CLIP_GRADIENTS:
    ENABLED: True
    CLIP_TYPE: norm
    CLIP_VALUE: 5.0
