_BASE_: twin_pisa_x101_hrsid.yaml
MODEL:
  TWIN:
    BRANCHES: 1
OUTPUT_DIR: output/pisa_x101_hrsid
