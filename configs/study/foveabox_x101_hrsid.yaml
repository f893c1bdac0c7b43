_BASE_: twin_foveabox_x101_hrsid.yaml
MODEL:
  TWIN:
    BRANCHES: 1
OUTPUT_DIR: output/foveabox_x101_hrsid
