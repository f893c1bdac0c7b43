_BASE_: ../retinanet_r50_hrsid.yaml
MODEL:
  WEIGHTS: timm/resnet101.tv_in1k
  RESNETS:
    DEPTH: 101
OUTPUT_DIR: output/retinanet_r101_hrsid
