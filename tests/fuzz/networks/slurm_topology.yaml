---
- topology: spare
  cluster_default: false
  flat: true
- topology: main
  cluster_default: true
  tree:
    switches:
      - switch: top
        children: rack[1-2]
      - switch: rack1
        nodes: n[1-2]
      - switch: rack2
        nodes: [n3, n4]
