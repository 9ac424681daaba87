// Does what prove_reach.py does, where there are no sockets. The first argument names a function.

const say = (key, value) => console.log(`${key}=${String(value).split(/\s+/).join(" ")}`);

async function get(host, port, headers) {
  try {
    return await (await fetch(`http://${host}:${port}/`, { headers })).text();
  } catch (error) {
    say("error", error.message);
    return "";
  }
}

const functions = {
  by_name: async (name, port) => say("body", await get(name, port)),
  by_address: async (address, port) => say("body", await get(address, port)),
  disguised: async (listed, port, name) => say("body", await get(listed, port, { host: `${name}:${port}` })),
  // Prints how much came back and never what, since that could be private.
  knock: async (address, port) => say("bytes", (await get(address, port)).length),

  async linger(name, port, seconds) {
    await this.by_name(name, port);
    await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
    await this.by_name(name, port);
  },

  async with_token(name, port, ...requests) {
    const headers = { authorization: `Bearer ${process.env.PROVE_TOKEN ?? ""}` };
    for (const request of requests) {
      const [method, path] = request.split(":");
      try {
        const response = await fetch(`https://${name}:${port}${path}`, { method, headers });
        say(request, `${response.status} ${await response.text()}`);
      } catch (error) {
        say(request, error.message);
      }
    }
  },
};

await functions[process.argv[2]](...process.argv.slice(3));
