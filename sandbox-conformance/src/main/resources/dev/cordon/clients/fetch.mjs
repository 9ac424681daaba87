const headers = { Authorization: `Bearer ${process.env.TOKEN}` };
const response = await fetch(process.argv[2], { headers });
console.log(await response.text());
