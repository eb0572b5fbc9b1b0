export async function line() {}
export async function watchLine() {}
