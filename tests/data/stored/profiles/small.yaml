schemaVersion: 1
name: small
extends: intel-xeon-2s-rapl
cpu: {coresPerSocket: 2, src: 'assumed:a sample'}
node: {capacity: null, reserved: null}
