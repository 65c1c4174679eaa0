name: aks-pool
description: A pool of your own nodes for an AKS cluster
runtime: nodejs
