name: quick-start
description: A node's bootstrap contract, applied to a folder. Needs no Azure account.
runtime: nodejs
main: examples/quick-start
