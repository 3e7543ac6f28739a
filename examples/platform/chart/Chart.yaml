apiVersion: v2
name: console
version: 1.0.0
