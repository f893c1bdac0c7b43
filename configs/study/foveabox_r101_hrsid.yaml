_BASE_: twin_foveabox_r101_hrsid.yaml
MODEL:
  TWIN:
    BRANCHES: 1
OUTPUT_DIR: output/foveabox_r101_hrsid
