_BASE_: ../twin_r50_hrsid.yaml
MODEL:
  WEIGHTS: timm/resnext101_32x4d.gluon_in1k
  RESNETS:
    DEPTH: 101
    NUM_GROUPS: 32
    WIDTH_PER_GROUP: 4
OUTPUT_DIR: output/twin_x101_hrsid
