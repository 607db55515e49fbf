// The reference server over HTTP. It would listen on every interface, so it is held to loopback here.
import http from "node:http";
import net from "node:net";

http.Server.prototype.listen = function () {
  return net.Server.prototype.listen.call(this, 0, "127.0.0.1", () =>
    console.log(`port ${this.address().port}.`),
  );
};
await import("@modelcontextprotocol/server-everything/dist/transports/streamableHttp.js");
