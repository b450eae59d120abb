/* An uploaded file's correlations follow the board and the category that are chosen above it. */
document.addEventListener("view", () => {
  if (document.querySelector("#correlate-result .site")) document.getElementById("correlate-again").click();
});
