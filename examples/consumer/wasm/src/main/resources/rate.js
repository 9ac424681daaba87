const headers = { Authorization: `Bearer ${process.env.TOKEN}` };
const response = await fetch(`${process.env.SITE}/v1/rate`, { headers });
// biome-ignore lint/correctness/noUndeclaredVariables: the last cell declared it
order.total * (await response.json());
