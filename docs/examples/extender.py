#!/usr/bin/env python3
"""A scheduler extender that packs pods onto few nodes, and spares those with GPUs.

It serves `kwatt run --extender` and kube-scheduler alike. Given only the names of nodes, it still
packs, but cannot tell which have GPUs.
"""

import argparse
import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

Object = dict[str, Any]


def offered(args: Object) -> dict[str, Object]:
    """The nodes by name. Their objects are empty if only names were sent."""
    if args.get("Nodes"):
        return {node["metadata"]["name"]: node for node in args["Nodes"]["items"]}
    return {name: {} for name in args["NodeNames"]}


def has_gpus(node: Object) -> bool:
    allocatable = node.get("status", {}).get("allocatable", {})
    return any("gpu" in name and amount != "0" for name, amount in allocatable.items())


def filter_nodes(args: Object) -> Object:
    """Every node on offer fits the pod. If one without GPUs does, leave the others to GPU pods."""
    nodes = offered(args)
    kept = {name: node for name, node in nodes.items() if not has_gpus(node)} or nodes
    return {
        "Nodes": {"items": list(kept.values())} if args.get("Nodes") else None,
        "NodeNames": list(kept),
        "FailedNodes": {name: "kept for pods with GPUs" for name in nodes if name not in kept},
    }


def prioritize(args: Object) -> list[Object]:
    """The first node with room wins, so each fills up before the next is used."""
    names = sorted(offered(args))
    return [{"Host": name, "Score": 10 if name == names[0] else 0} for name in names]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        verb = {"/filter": filter_nodes, "/prioritize": prioritize}.get(self.path)
        request = self.rfile.read(int(self.headers["Content-Length"]))
        if verb is None:
            self.send_error(404)
            return
        reply = json.dumps(verb(json.loads(request))).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """Two lines for each pod would be too many."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8888, help="0 takes any free port")
    with HTTPServer(("127.0.0.1", parser.parse_args().port), Handler) as server:
        print(f"http://127.0.0.1:{server.server_port}", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
