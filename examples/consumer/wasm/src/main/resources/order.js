// biome-ignore lint/correctness/noUnusedVariables: the next cell uses it
const order = await require("cordon").find_order({ id: 7 });
