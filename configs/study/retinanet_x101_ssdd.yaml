_BASE_: ../retinanet_r50_ssdd.yaml
MODEL:
  WEIGHTS: timm/resnext101_32x4d.gluon_in1k
  RESNETS:
    DEPTH: 101
    NUM_GROUPS: 32
    WIDTH_PER_GROUP: 4
OUTPUT_DIR: output/retinanet_x101_ssdd
