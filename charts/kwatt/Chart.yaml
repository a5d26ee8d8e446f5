apiVersion: v2
name: kwatt
description: Fake Kubernetes Nodes with simulated power, caps and heat
type: application
version: 0.1.0
appVersion: "0.1.0"
keywords: [energy, kwok, power, scheduling, simulation]
annotations:
  licenses: Apache-2.0
