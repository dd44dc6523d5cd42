"""The commands `server start`, `server stop` and `server status`."""

import typer

from pgrec.cli.output import print_table
from pgrec.common.terminal import print_stderr
from pgrec.server import Server

app = typer.Typer(
    no_args_is_help=True,
    help="Start, stop or inspect the embedded PostgreSQL.\n\n\b\nExample:\n  pgrec server status",
)


@app.command("start")
def start_server() -> None:
    """Start the server. Any command that needs it also starts it."""
    server = Server()
    was_running = server.is_running()
    login = server.start()
    if was_running:
        print_stderr(f"The embedded server is already running on port {login.port}.")


@app.command("stop")
def stop_server() -> None:
    """Stop the server and keep its data. A running `refresh --every` waits for the next start."""
    if Server().stop():
        print_stderr("Stopped the embedded server.")
    else:
        print_stderr("The embedded server is not running.")


@app.command("status")
def show_server_status() -> None:
    """Show the server's state, directory, address and databases."""
    server = Server()
    fields = {"Directory": str(server.directory)}
    is_running = server.is_running()
    if is_running:
        login = server.start()
        fields["Host"] = login.host
        fields["Port"] = str(login.port)
        fields["Databases"] = ", ".join(server.list_databases()) or "none yet"
    print_table(["Server", "running" if is_running else "stopped"], fields.items())
