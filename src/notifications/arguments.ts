import { matching, shape, text, textOrSecret } from "../args/fields";
import { apiToken, baseUrl } from "../forges/arguments";

export const webhookArguments = shape({ url: textOrSecret(baseUrl) }, ["url"]);

export const commitStatusArguments = shape(
  { token: apiToken, name: text(matching(/^[^\p{Cc}]{1,255}$/u, "one line of up to 255 characters")) },
  ["token"],
);
