_target_: AdamW
lr: 1e-3
