"""The server's memory over a thousand page changes, most of them to a view that is new to it.

The visitors speak Streamlit's own protocol, with no browser, and a new one comes every fifty.
"""

import argparse

import psutil
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import ClientConnection, connect

from benchmarks.common import print_row
from scripts.server import app_server

_A_VISIT = 50
_VIEWS = (
    ("", "index={n}"),
    ("", "dataset=imdb&index={n}"),
    ("theory", "index={n}"),
    ("", "dataset=penguins&seed={n}"),
    ("", "dataset=shapes&seed={n}"),
    ("", "index={n}&model=logistic-l2"),
    ("lessons", ""),
    ("your_data", ""),
)


def show(connection: ClientConnection, page: str, query: str) -> None:
    request = BackMsg()
    request.rerun_script.page_name, request.rerun_script.query_string = page, query
    connection.send(request.SerializeToString())
    while True:
        reply = ForwardMsg.FromString(connection.recv(decode=False))
        if reply.HasField("page_not_found") or reply.delta.new_element.HasField("exception"):
            raise RuntimeError(f"/{page}?{query} failed.")
        if (
            reply.HasField("script_finished")
            and reply.script_finished == reply.FINISHED_SUCCESSFULLY
        ):
            return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("changes", type=int, nargs="?", default=1000)
    print_row(["Page changes", "Resident memory"], header=True)
    with app_server() as server:
        process, address = psutil.Process(server.process.pid), f"ws://127.0.0.1:{server.port}"
        for start in range(0, parser.parse_args().changes, _A_VISIT):
            with connect(f"{address}/_stcore/stream", max_size=None, proxy=None) as connection:
                for n in range(start, start + _A_VISIT):
                    page, query = _VIEWS[n % len(_VIEWS)]
                    show(connection, page, query.format(n=n))
            print_row([start + _A_VISIT, f"{process.memory_info().rss / 1e6:.0f} MB"])


if __name__ == "__main__":
    main()
