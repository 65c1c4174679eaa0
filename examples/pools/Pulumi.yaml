name: aks-pools
description: Three pools on one base config
runtime: nodejs
